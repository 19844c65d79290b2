create function request(kind text, times int) returns void as 'MODULE_PATHNAME' language c;
create function wander(times int) returns void as 'MODULE_PATHNAME' language c;
create function alloc_method() returns bigint as 'MODULE_PATHNAME' language c;
