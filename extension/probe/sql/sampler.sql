-- A sleep is sampled by the wall clock, and shows as time off the CPU.
select sampler_start(1000, 8192);
select pg_sleep(0.2);
select ticks > 0 as ticked, dropped from sampler_stop();
select sum(periods) >= 150 as covers_the_sleep,
       sum(off_cpu_ns) > sum(cpu_ns) as mostly_asleep,
       bool_and(cardinality(stack) > 0) as all_have_stacks
from json_to_recordset(sampler_ticks()) as t(periods int, cpu_ns bigint, off_cpu_ns bigint, stack bigint[]);

-- Reading empties the buffer.
select sampler_ticks();

-- The statement that stops the sampler is no part of the recording.
select sampler_start(1000, 8192);
select ticks from (select pg_sleep(0.05) offset 0) slept, lateral (select (sampler_stop()).ticks offset 0) stopped;
select sampler_ticks();

-- A full buffer drops ticks, and says so.
select sampler_start(100, 16);
select pg_sleep(0.3);
select dropped > 0 as overflowed from sampler_stop();
select json_array_length(sampler_ticks()) > 0 as kept_the_first;

select sampler_stop();
select sampler_start(1, 8192);
select sampler_start(1000, 1);
select sampler_start(1000, 8192);
select sampler_start(1000, 8192);
select sampler_ticks();
select dropped from sampler_stop();
