-- With a fifth of each period, work takes about five times its CPU time.
select turns_start(10000, 4000, 2000, 3);
select clock_timestamp() as began \gset
do $$ begin
  while clock_timestamp() < statement_timestamp() + interval '200 ms' loop end loop;
end $$;
select extract(epoch from clock_timestamp() - :'began') * 1e9 as wall_ns \gset
select cpu_ns between 1e6 and :wall_ns / 3 as took_turns, parallel from turns_stop();

-- A sleep is waiting, and not CPU time.
select turns_start(10000, 0, 10000, 1);
select pg_sleep(0.1);
select waited_ns > 50e6 and cpu_ns < 50e6 as waited from turns_stop();

-- Parallel work is seen at any depth.
create table turns_rows as select i from generate_series(1, 300000) i;
create function turns_sum() returns numeric language plpgsql as
  'begin return (select sum(i::numeric) from turns_rows); end';
set parallel_setup_cost = 0;
set min_parallel_table_scan_size = 0;
select turns_start(1000, 0, 1000, 1);
select turns_sum();
select parallel from turns_stop();
drop function turns_sum();
drop table turns_rows;

select turns_stop();
select turns_start(1000, 600, 500, 1);
select turns_start(1000, 0, 500, 0);
