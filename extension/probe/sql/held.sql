-- Whole contexts are added up by name, without any meter.
create function plans() returns bigint language sql
  as $$ select coalesce(sum(count), 0)::bigint from count_held(false) where context = 'CachedPlanSource' $$;
select plans() as before \gset
prepare one as select 1;
prepare two as select 2;
select plans() - :before as more_plans;
select bool_and(used_bytes between 1 and bytes and stack is null) as sound from count_held(false);

-- The peak has memory that is gone by the end of its statement, to within an eighth.
select count_start('peak') \gset
select cardinality(array_agg(repeat('x', 1000) || i)) from generate_series(1, 8000) i;
select count(*) from count_stop();
select max(bytes) > 7000000 as at_peak, count(stack) as stacks from count_held(true);
select max(bytes) < 4000000 as afterwards from count_held(false);

-- A chunk has a holder until it is freed, or its context is.
create function held(least_bytes int) returns bigint language sql as $$
  select count(*) from count_held(false)
  where context = 'CachedPlanSource' and cardinality(stack) > 0 and bytes >= least_bytes
$$;
select count_start('holders') \gset
select format('prepare long as select %L', repeat('x', 100000)) as preparation \gset
:preparation;
select held(100000) > 0 as prepared;
deallocate long;
select held(100000) as deallocated;
select cardinality(array_agg(repeat('x', 1000) || i)) from generate_series(1, 8000) i;
select 1 / 0;
select count(*) from count_stop();
select max(count) > 4000 as chunks_at_peak from count_held(true) where stack is not null;
select count(stack) as stacks_afterwards from count_held(false);
