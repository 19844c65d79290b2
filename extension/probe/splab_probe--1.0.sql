\echo Use "CREATE EXTENSION splab_probe" to load this file. \quit

-- Every function here checks for a superuser itself, so a GRANT opens nothing.
