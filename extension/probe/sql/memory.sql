-- The callers add up to the counts, and neither has anything of the calls that frame the window.
create function totals(out name text, out counted bool, out callers_add_up bool) returns setof record
language sql as $$
  select name, value >= 1000, value = case name
      when 'allocations' then sum(calls) filter (where not is_copy)
      when 'allocated_bytes' then sum(bytes) filter (where not is_copy)
      when 'memcpy_calls' then sum(calls) filter (where is_copy)
      when 'memcpy_bytes' then sum(bytes) filter (where is_copy)
    end
  from count_stop(), count_callers() group by name, value order by name
$$;

select count_start('memory');
select count(repeat('x', 10 + i % 2)) from generate_series(1, 1000) i;
select 1 / 0;
select * from totals();

select count_start('memory');
select name, value from count_stop();
select count(*) from count_callers();
