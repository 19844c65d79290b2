-- What a loop adds to the counts is exact. The callers add up to the totals.
create function counts(out allocations bigint, out allocated_bytes bigint, out contexts_created bigint,
                       out memcpy_calls bigint, out memcpy_bytes bigint, out callers_add_up bool)
language plpgsql as $$
declare
  c bigint[] := array(select value from count_stop());
begin
  select c[1], c[2], c[3], c[4], c[5]
    into allocations, allocated_bytes, contexts_created, memcpy_calls, memcpy_bytes;
  select array[sum(calls) filter (where not is_copy), sum(bytes) filter (where not is_copy),
               sum(calls) filter (where is_copy), sum(bytes) filter (where is_copy)]::bigint[]
         = array[c[1], c[2], c[4], c[5]]
    into callers_add_up from count_callers();
end $$;

-- Each row makes one text of 1,004 bytes, from ten copies of 100.
prepare job(int) as select count(repeat(repeat('x', 100), 10 + 0 * i)) from generate_series(1, $1) i;
set plan_cache_mode = force_generic_plan;
execute job(300);

select count_start('memory');
execute job(100);
select * from counts() \gset few_
select count_start('memory');
execute job(300);
select * from counts() \gset

select :'few_callers_add_up'::bool and :'callers_add_up'::bool as callers_add_up,
       (:allocations - :few_allocations) / 200 as allocations_per_row,
       :contexts_created - :few_contexts_created as more_contexts,
       (:memcpy_calls - :few_memcpy_calls) / 200 >= 10 as copies_seen;

-- An empty window has nothing of the calls that frame it.
select count_start('memory');
select name, value from count_stop();
select count(*) from count_callers();
