create table pages with (autovacuum_enabled = off) as select generate_series(1, 10000) k;
select count(*) from pages;

-- Warm, the table is not read again. Evicted, every page of it is, and no row is lost.
select count_start('work');
select count(*) from pages;
select value as reads from count_stop() where name = 'buffer_reads';

select evict_buffers() \gset
select count_start('work');
select count(*) from pages;
select value >= pg_relation_size('pages') / current_setting('block_size')::int as all_read
from count_stop() where name = 'buffer_reads';
