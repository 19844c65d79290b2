-- The instruments share one watch on the client, so their windows may overlap in any order.

-- The sampler starts first and stops first. The meter sees two requests.
select sampler_start(1000, 8192);
select count_start('work');
select dropped from sampler_stop();
select 1 as one;
select value as executor_runs from count_stop() where name = 'executor_runs';
select count(*) from sampler_ticks() \gset

-- The meter starts first and stops first. The sampler sees the sleep.
select count_start('work');
select sampler_start(1000, 8192);
select value as executor_runs from count_stop() where name = 'executor_runs';
select pg_sleep(0.05);
select ticks > 0 as ticked from sampler_stop();
