-- Narrow, wide, compressed and out-of-line values, with nulls, over many batches.
create table source as
select i, nullif(i % 3, 0)::float8 as x,
       case when i % 500 = 0 then (select string_agg(md5((i + j)::text), '') from generate_series(1, 300) j)
            when i % 499 = 0 then repeat('a', 100000)
            when i > 2400 then repeat('b', 1500) end as t
from generate_series(1, 2600) i;
create table single as table source with no data;
create table multi as table source with no data;
select load_single('single', 'table source'), load_multi('multi', 'table source');

-- The copies must not point into the source's TOAST table.
create table digest as select md5(string_agg(s::text, '' order by i)) from source s;
drop table source;
select md5(string_agg(s::text, '' order by i)) = (table digest) as same from single s
union all
select md5(string_agg(m::text, '' order by i)) = (table digest) from multi m;

-- No rows; computed rows; a table into itself, which must end.
select load_single('single', 'table multi limit 0'), load_multi('multi', 'table single limit 0');
select load_single('single', 'table single'), load_multi('multi', 'select -i, x, t from multi');
select count(*), sum(i) from single union all select count(*), sum(i) from multi;

-- A failure part-way leaves nothing.
truncate multi;
select load_multi('multi', 'select 1 / (2000 - i), x, t from single');
select count(*) from multi;
drop table single, multi, digest;
