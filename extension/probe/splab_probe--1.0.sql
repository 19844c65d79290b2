\echo Use "CREATE EXTENSION splab_probe" to load this file. \quit

-- Every function here checks for a superuser itself, so a GRANT opens nothing.

-- Counts what the requests between these two calls do, and nothing of the calls
-- themselves. meter is 'work', 'cpu' or 'syscall'.
CREATE FUNCTION count_start(meter text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- A row with no value is a count that could not be had, and note says why.
-- A row with no name is a warning.
CREATE FUNCTION count_stop(OUT name text, OUT value bigint, OUT note text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Empties shared buffers, and returns how many were in use and had to stay.
CREATE FUNCTION evict_buffers() RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Drops the cluster's files from the page cache. Returns null, or why it failed.
CREATE FUNCTION evict_files() RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE C;
