create function remember(leaks bool) returns int as 'MODULE_PATHNAME' language c;
create function enter(key int) returns int as 'MODULE_PATHNAME' language c;
create function look_up(leaks bool) returns int as 'MODULE_PATHNAME' language c;
create function scratch(leaks bool) returns int as 'MODULE_PATHNAME' language c;
create function read_each(leaks bool, times int) returns int as 'MODULE_PATHNAME' language c;
create function many_rows(times int) returns table (n int) as 'MODULE_PATHNAME' language c;
