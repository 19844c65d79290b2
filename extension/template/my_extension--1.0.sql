\echo Use "CREATE EXTENSION my_extension" to load this file. \quit

CREATE FUNCTION longest_word_copying(text) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT;

CREATE FUNCTION longest_word_in_place(text) RETURNS integer
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT;
