create table r (x float8 primary key);
insert into r values (3), (4);

-- SPI reads whatever SQL reads. The direct scans refuse what is not a heap.
create view r_view as select x * 2 as x from r;
select * from every_way('r_view', 'x');
select core_norm('r_view', 'x');
select core_page_norm('r_pkey', 'x');
create type r_type as (x float8);
select * from every_way('r_type', 'x');

create materialized view r_saved as table r with no data;
select * from every_way('r_saved', 'x');
refresh materialized view r_saved;
select * from every_way('r_saved', 'x');

create temp table r_temp as table r;
select * from every_way('r_temp', 'x');
create unlogged table r_unlogged as table r;
select * from every_way('r_unlogged', 'x');

-- Partitions, nested, one of them with its columns in another order.
create table p (k int, x float8) partition by list (k);
select * from every_way('p', 'x');
create table p1 partition of p for values in (1);
create table p2 partition of p for values in (2, 3) partition by list (k);
create table p3 (x float8, k int);
alter table p2 attach partition p3 default;
insert into p values (1, 3), (2, 4), (3, 12);
select rel, w.* from unnest('{p,p1,p2}'::regclass[]) rel, every_way(rel, 'x') w;

-- A partition that is not a heap.
create foreign data wrapper nowhere;
create server nowhere foreign data wrapper nowhere;
create foreign table p4 partition of p for values in (4) server nowhere;
select core_page_norm('p', 'x');

-- Inheritance: a grandchild with two parents counts once.
create table h (x float8);
create table h1 () inherits (h);
create table h2 () inherits (h);
create table h3 () inherits (h1, h2);
insert into h values (1); insert into h1 values (2); insert into h2 values (2); insert into h3 values (4);
select * from every_way('h', 'x');

set client_min_messages = warning;
drop table r, r_unlogged, p, h cascade;
drop type r_type;
drop foreign data wrapper nowhere cascade;
