-- The arithmetic is SQL's, errors included.
create table v (x float8);
select * from every_way('v', 'x');
insert into v values (null);
select * from every_way('v', 'x');
insert into v values (0), ('-0');
select * from every_way('v', 'x');
insert into v values (3), (null), (-4);
select * from every_way('v', 'x');
insert into v values ('-Infinity'), (1);
select * from every_way('v', 'x');
insert into v values ('NaN'), (1);
select * from every_way('v', 'x');

-- A square that overflows, one that underflows, one that is subnormal, and a
-- sum that overflows.
truncate v; insert into v values (1), (1e200);
select * from every_way('v', 'x');
truncate v; insert into v values (1), (1e-200);
select * from every_way('v', 'x');
truncate v; insert into v values (1), (1e-160);
select * from every_way('v', 'x');
truncate v; insert into v values (1e154), (1e154);
select * from every_way('v', 'x');

-- Rounding, over many pages.
truncate v; insert into v select i / 7.0 from generate_series(1, 10000) i;
select disagree from every_way('v', 'x');

-- Arguments.
select spi_norm('v', 'x', 2147483647) = core_norm('v', 'x') as whole_table;
select spi_norm('v', 'x', 0);
select spi_norm(null, 'x'), spi_stream_norm('v', null), core_norm(null, null);
select core_norm(0, 'x');
select spi_norm(0, 'x');
drop table v;
