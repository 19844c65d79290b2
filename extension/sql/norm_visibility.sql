-- Each check is made twice where it matters: the first scan sets hint bits,
-- and the second goes by them.
create table m (id int, x float8) with (autovacuum_enabled = off, fillfactor = 70);
insert into m select i, 1 from generate_series(1, 1600) i;
select w.* from generate_series(1, 2) i, every_way('m', ('{x,x}'::name[])[i]) w;
vacuum freeze m;
select * from every_way('m', 'x');

-- Deleted, updated, locked and rolled-back rows, side by side on each page.
delete from m where id % 4 = 0;
update m set x = 2 where id % 4 = 1;
select count(*) from (select from m where id % 4 = 2 for share) locked;
begin; update m set x = 100 where id % 4 = 3; insert into m values (0, 100); rollback;
select w.* from generate_series(1, 2) i, every_way('m', ('{x,x}'::name[])[i]) w;
vacuum m;
select * from every_way('m', 'x');

-- Rows of one transaction, of which only some were deleted.
truncate m;
insert into m select i, 1 from generate_series(1, 50) i;
delete from m where id % 2 = 0;
select w.* from generate_series(1, 2) i, every_way('m', ('{x,x}'::name[])[i]) w;

-- Our own uncommitted work, and subtransactions.
begin isolation level serializable;
insert into m values (0, 12);
savepoint s;
delete from m where id > 0;
select * from every_way('m', 'x');
rollback to s;
select * from every_way('m', 'x');
rollback;

-- Like a subquery, the functions do not see what their own statement writes.
insert into m select 0, 12 from generate_series(1, 2)
returning spi_norm('m', 'x'), spi_stream_norm('m', 'x'), core_norm('m', 'x'), core_page_norm('m', 'x');
drop table m;
