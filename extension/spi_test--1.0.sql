\echo Use "CREATE EXTENSION spi_test" to load this file. \quit

-- Four ways to compute sqrt(sum(col * col)). They are STABLE because they read
-- with the snapshot of the statement that calls them, as a subquery would.

CREATE FUNCTION spi_norm(rel regclass, col name, batch int DEFAULT 1)
RETURNS float8 AS 'MODULE_PATHNAME' LANGUAGE C STRICT STABLE;

CREATE FUNCTION spi_stream_norm(rel regclass, col name)
RETURNS float8 AS 'MODULE_PATHNAME' LANGUAGE C STRICT STABLE;

CREATE FUNCTION core_norm(rel regclass, col name)
RETURNS float8 AS 'MODULE_PATHNAME' LANGUAGE C STRICT STABLE;

CREATE FUNCTION core_page_norm(rel regclass, col name)
RETURNS float8 AS 'MODULE_PATHNAME' LANGUAGE C STRICT STABLE;

-- Two ways to put a query's rows in a table. Both return the number of rows.

CREATE FUNCTION load_single(target regclass, query text)
RETURNS bigint AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE;

CREATE FUNCTION load_multi(target regclass, query text)
RETURNS bigint AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE;

-- Instruments for the lessons of `splab learn`.

-- The memory contexts that one fetch goes through, after each SPI call.
CREATE FUNCTION spi_trace(query text, batch int DEFAULT 1, everything boolean DEFAULT false)
RETURNS TABLE (step text, context text, bytes bigint, used bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE;

-- Fetches and discards a query's rows. peak_bytes is the most held in SPITupleTables.
CREATE FUNCTION spi_drain(query text, batch int DEFAULT 1, free boolean DEFAULT true,
                          OUT rows bigint, OUT fetches bigint, OUT peak_bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE;

-- Plays steps on a new AllocSet: N is palloc(N), -N frees step N's chunk, 0 resets.
CREATE FUNCTION palloc_trace(VARIADIC steps int[])
RETURNS TABLE (step int, call text, chunk_bytes bigint, address_of int,
               blocks bigint, bytes bigint, free_chunks bigint)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE;

-- Run a query for $1 = 1 to times, and add up the integers that it returns.
CREATE FUNCTION spi_replan_loop(query text, times int, read_only boolean DEFAULT true)
RETURNS bigint AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE;

CREATE FUNCTION spi_kept_loop(query text, times int, read_only boolean DEFAULT true)
RETURNS bigint AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE;
