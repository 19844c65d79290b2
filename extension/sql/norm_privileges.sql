create role regress_spi_reader;
create table g (x float8, y float8);
create table g_child () inherits (g);
insert into g values (3, 1);
insert into g_child values (4, 1);

set role regress_spi_reader;
select * from every_way('g', 'x');
select core_page_norm('g', 'x');
reset role;

-- A column's grant opens that column. The parent's grant covers its children.
grant select (x) on g to regress_spi_reader;
set role regress_spi_reader;
select rel, col, w.* from (values ('g', 'x'), ('g', 'y'), ('g_child', 'x')) t (rel, col),
     every_way(rel::regclass, col::name) w;
reset role;

-- Row security: SPI applies it, and the direct scans refuse.
alter table g enable row level security;
create policy small on g using (x < 4);
select * from every_way('g', 'x');
set role regress_spi_reader;
select * from every_way('g', 'x');
select core_norm('g', 'x');
set row_security = off;
select * from every_way('g', 'x');
reset row_security;
reset role;

-- An owner is exempt, unless it is forced.
alter table g owner to regress_spi_reader;
set role regress_spi_reader;
select * from every_way('g', 'x');
alter table g force row level security;
select * from every_way('g', 'x');
reset role;

-- Knowing a table's OID is no way into its schema.
create schema closed;
create table closed.g as select 1::float8 as x;
grant select on closed.g to regress_spi_reader;
select 'closed.g'::regclass::oid as closed \gset
set role regress_spi_reader;
select * from every_way(:closed, 'x');
reset role;

drop table g_child, g, closed.g;
drop schema closed;
drop role regress_spi_reader;
