create function twice(n int) returns int language plpgsql as $$
begin
  for i in 1..n loop
    execute format('select %s, %L -- it''s', i, i);
  end loop;
  return 2 * n;
end $$;

-- Only the requests between the two calls are counted.
select twice(5);
select places_start(1000, true);
select twice(3);
select temp_bytes from places_stop();
select twice(7);
select kind, number, calls, name
from json_to_recordset(convert_from(places_report(), 'UTF8')::json -> 'places')
  as p(kind text, number int, calls int, name text)
where calls > 0 and kind in ('function', 'line') or name like '%it''s';

select places_stop();
select places_start(1, false);
select places_start(1000, false);
select places_start(1000, false);
select places_report();
select temp_bytes from places_stop();

select wait_event_name(x'03000000'::bigint), wait_event_name(0) is null as none;
