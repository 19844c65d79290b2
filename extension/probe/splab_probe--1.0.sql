\echo Use "CREATE EXTENSION splab_probe" to load this file. \quit

-- Every function here checks for a superuser itself, so a GRANT opens nothing.

-- Counts what the requests between these two calls do, and nothing of the calls
-- themselves. meter is 'work', 'cpu', 'memory', 'syscall', 'peak' or 'holders'.
CREATE FUNCTION count_start(meter text) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- A row with no value is a count that could not be had, and note says why.
-- A row with no name is a warning.
CREATE FUNCTION count_stop(OUT name text, OUT value bigint, OUT note text)
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Splits the 'memory' meter's last window by the innermost frames that asked.
CREATE FUNCTION count_callers(OUT is_copy bool, OUT calls bigint, OUT bytes bigint, OUT stack bigint[])
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C;

-- The memory that the backend holds now, or held at the peak of the last 'peak' or 'holders' window.
-- A row without a stack is for all the contexts of one name, and counts those. A row with a stack
-- counts the chunks that it allocated there in a 'holders' window. See src/count/held.c.
CREATE FUNCTION count_held(at_peak bool, OUT context text, OUT count bigint, OUT bytes bigint,
  OUT used_bytes bigint, OUT stack bigint[])
RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Empties shared buffers, and returns how many were in use and had to stay.
CREATE FUNCTION evict_buffers() RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Drops the cluster's files from the page cache. Returns null, or why it failed.
CREATE FUNCTION evict_files() RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Lists the pages that a database has in shared buffers, or with 0, all have.
CREATE FUNCTION list_buffers(database oid) RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Reads listed pages from that database's files, or with 0 from their own.
-- Returns how many of them exist.
CREATE FUNCTION load_buffers(pages bytea, database oid) RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Reads at most so many of a relation's first pages. Returns how many.
CREATE FUNCTION fill_buffers(relation regclass, pages bigint) RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Maps this database's shared buffers into the backend, and holds the backend to a CPU
-- if there is one of that number.
CREATE FUNCTION ready_backend(cpu int) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Record the stacks of the statements that follow, until sampler_stop().
-- Recordings add up in one buffer, whose size the first of them sets.
CREATE FUNCTION sampler_start(period_us int, buffer_kb int) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- The counts are for the whole buffer. Ticks are dropped when it is full.
CREATE FUNCTION sampler_stop(OUT ticks bigint, OUT dropped bigint)
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Empty the buffer into a JSON array. The keys are explained in src/sampler.h.
CREATE FUNCTION sampler_ticks() RETURNS json
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Count the calls of each statement, function and line in the requests that follow, until
-- places_stop(), and have their parallel workers sample themselves. With glance, a thread
-- notes the backend's place and wait event once a period. See src/places.h.
CREATE FUNCTION places_start(period_us int, glance bool) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- What those requests used. The CPU time is without the workers'.
CREATE FUNCTION places_stop(OUT cpu_ns bigint, OUT temp_bytes bigint)
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Lines of JSON: one for the backend, then one for each worker since the last call.
CREATE FUNCTION places_report() RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Counts the rows and pages of each plan node from now on. It needs a backend whose places
-- have never been followed. See src/plans/plans.h.
CREATE FUNCTION plans_start() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Ends that, and gives the counts and each node's conditions as JSON.
CREATE FUNCTION plans_report() RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Has each session that preloads the probe from now on sample itself. See src/clients/clients.c.
CREATE FUNCTION clients_start(period_us int) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Says whether they keep their ticks, which at first they do not.
CREATE FUNCTION clients_record(keep bool) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Lines of JSON: one for each of those sessions that has ended, followed by its workers'.
CREATE FUNCTION clients_stop() RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE C;

-- Names a tick's or a glance's wait event, as in Lock:transactionid.
CREATE FUNCTION wait_event_name(wait_event_info bigint) RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
