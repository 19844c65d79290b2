create table kept with (autovacuum_enabled = off) as select generate_series(1, 10000) k;
create table dropped as table kept;
select count(*) from kept join dropped using (k);

-- The listed pages come back, but for those of a table that has gone since.
select list_buffers(oid) as pages from pg_database where datname = current_database() \gset
drop table dropped;
select evict_buffers() \gset
select load_buffers(:'pages', 0) >= pg_relation_size('kept') / current_setting('block_size')::int as loaded;
select count_start('work');
select count(*) from kept;
select value as reads from count_stop() where name = 'buffer_reads';

-- No database has this oid, so it has none of the files.
select load_buffers(:'pages', 99);

-- A relation's first pages, and none of one that has no storage.
select fill_buffers('kept', 3) as three, fill_buffers('kept', -1) as none, fill_buffers('pg_tables', 3) as view;
