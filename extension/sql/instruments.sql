-- Sizes differ between versions, so these check what the lessons rely on.

-- Which steps each context lives through.
select trim(context) as context, string_agg(substr(step, 5), ' ' order by ordinality) as after
from spi_trace('select generate_series(1, 5)') with ordinality
where trim(context) in ('SPI Proc', 'SPI Plan', 'ExecutorState', 'SPI TupTable')
group by 1 order by min(ordinality);

select (select used from spi_trace('select generate_series(1, 999)', 999) where context ~ 'TupTable') >
       (select used from spi_trace('select generate_series(1, 999)', 1) where context ~ 'TupTable') + 998 * 28
       as rows_take_room;
select everything, bool_or(context ~ 'CacheMemoryContext') as shows_caches
from unnest('{f,t}'::bool[]) everything, spi_trace('select 1', 1, everything) group by 1 order by 1;
select * from spi_trace('select 1; select 2');
select * from spi_trace('select 1', -1);

-- A forgotten SPI_freetuptable costs a block for each fetch.
select batch, free, d.* from (values (1, true), (1, false), (10, false)) v (batch, free),
     spi_drain('select generate_series(1, 100)', batch, free) d;
select * from spi_drain('select generate_series(1, 1000000)', free => false);

-- Size classes, the free lists, a block of its own, and a reset.
select step, call, chunk_bytes / 32 * 32 as about, address_of, blocks, free_chunks
from palloc_trace(20, 33, -1, 30, 9000, -5, 0, 20);
select * from palloc_trace(8, -1, -1);
select * from palloc_trace(8, 0, -1);
select * from palloc_trace(-2147483648);
select * from palloc_trace(2147483647);
select * from palloc_trace(8, null);

-- The loops.
select spi_replan_loop('select $1 * 2', 10), spi_kept_loop('select $1 * 2', 10),
       spi_kept_loop('select nullif($1, 1)::int8', 3);
select spi_kept_loop('select 1.5', 1);
select spi_replan_loop('select 1 where false', 1);
select spi_replan_loop('commit', 1, false);
select spi_replan_loop('', 1);
select spi_kept_loop('select 9223372036854775807', 2);

-- Only a read-write execution sees the rows of the statement that called it.
create table seen (n int8);
insert into seen select spi_kept_loop('select count(*) from seen', 1, true) from generate_series(1, 3) returning n;
truncate seen;
insert into seen select spi_kept_loop('select count(*) from seen', 1, false) from generate_series(1, 3) returning n;

-- A kept plan follows the table.
drop table seen;
create table seen as select generate_series(1, 7);
select spi_kept_loop('select count(*) from seen', 1);
drop table seen;
