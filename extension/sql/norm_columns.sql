-- A column after others of every alignment, with nulls before it and in it.
create table c (a bool, b float8, c int2, d name, e float8, f text, g float8);
insert into c select nullif(i % 5, 0) > 2, 1, nullif(i % 3, 0), 'n', nullif(i % 7, 0),
                     repeat('t', i % 200), 2
from generate_series(1, 900) i;
select col, w.* from unnest('{b,e,g}'::name[]) col, every_way('c', col) w;

-- Dropped columns stay in old rows, and are null in new ones.
alter table c drop column b, drop column f;
insert into c select true, 1, 'n', 3, 2 from generate_series(1, 700);
select col, w.* from unnest('{e,g}'::name[]) col, every_way('c', col) w;
select core_page_norm('c', 'b');
select core_page_norm('c', '........pg.dropped.2........');
drop table c;

-- Added columns are not in old rows at all.
create table c (a int8);
insert into c select generate_series(1, 4);
alter table c add column bare float8, add column filled float8 default 1.5;
select col, w.* from unnest('{bare,filled}'::name[]) col, every_way('c', col) w;
insert into c values (5, 7, 4);
select col, w.* from unnest('{bare,filled}'::name[]) col, every_way('c', col) w;
drop table c;

-- Types.
create domain length as float8;
create table c (x length, r real, n numeric, i int8, twice float8 generated always as (2 * x) stored);
insert into c values (3, 3, 3, 3), (4, 4, 4, 4);
select col, w.* from unnest('{x,twice}'::name[]) col, every_way('c', col) w;
select spi_norm('c', 'r');
select spi_stream_norm('c', 'n');
select core_norm('c', 'i');
select core_page_norm('c', 'ctid');
drop table c;
drop domain length;

-- Names stay names.
create schema "odd ""schema";
create table "odd ""schema"."t; drop table c" ("select" float8, "A ""b"", 1" float8);
insert into "odd ""schema"."t; drop table c" values (3, 5), (4, 12);
select col, w.* from unnest(array['select', 'A "b", 1']::name[]) col,
     every_way('"odd ""schema"."t; drop table c"', col) w;
select spi_norm('"odd ""schema"."t; drop table c"', '1::float8');
drop table "odd ""schema"."t; drop table c";
drop schema "odd ""schema";
