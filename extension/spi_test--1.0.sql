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
