-- Of 100 ms, line 3 takes 45, the scan of line 4 takes 25, and line 5 waits for 30.
create table five as select generate_series(1, 5) k;
create function planted_costs() returns void language plpgsql as $$
begin
  perform burn(45000);
  perform count(*) from five where burn(5000) = k;
  perform pg_sleep(0.03);
end $$;

-- The two lines take turns far more often than a sampler looks.
create function by_turns() returns void language plpgsql as $$
declare x bigint; begin for i in 1..2000 loop
  x := planted(3000);
  x := other_spin(3000);
end loop; end $$;

create table parent (id int primary key);
insert into parent select generate_series(1, 10);
create table child (id int references parent, note text);
create function stamp() returns trigger language plpgsql as $$
begin
  new.note := 'stamped';
  return new;
end $$;
create trigger stamp before insert on child for each row execute procedure stamp();

create unlogged table checked_late (n int);
create function check_late() returns trigger language plpgsql as $$
begin
  new.n := burn(20000);
  return null;
end $$;
create constraint trigger late after insert on checked_late initially deferred
for each row execute procedure check_late();

create function in_sql(n int) returns int language sql as 'select id from parent where id = n';
create function inlined(n int) returns int language sql immutable as 'select n + 1';
create function as_owner(n int) returns int language sql security definer as 'select n';
create function three_rows() returns setof int language sql volatile as 'select generate_series(1, 3)';
create function fib(n int) returns int language plpgsql as $$
begin
  if n < 2 then return n; end if;
  n := fib(n - 1) + 0 * n + (select fib(n - 2));
  return n;
end $$;
create function fails(n int) returns int language plpgsql as $$
begin
  return (select 1 / (n % 2) from five limit 1);
end $$;
create function every_way() returns void language plpgsql as $$
declare n int;
begin
  for i in 1..6 loop
    insert into child values (i);
    execute format('select inlined(k), %s from five', i - 3);
    begin
      n := fails(i);
    exception when division_by_zero then
      n := in_sql(i);
    end;
  end loop;
  perform fib(10);
  perform three_rows();
  delete from child;
end $$;

-- Each row takes 1 ms.
create table wide with (parallel_workers = 2) as select generate_series(1, 60) k, repeat('x', 1000) pad;
alter function burn parallel safe;
create function slow_key(k int) returns int language plpgsql immutable parallel safe as $$
begin
  return k + public.burn(1000);
end $$;
create function in_parallel() returns bigint language plpgsql
set parallel_setup_cost = 0 set parallel_tuple_cost = 0 set parallel_leader_participation = off as $$
begin
  perform count(*) from wide where slow_key(k) > 0;
  return 0;
end $$;

-- burn, for a join's key.
do $$ begin
  execute format('create function costly(int) returns bigint language c immutable as %L, %L',
    (select probin from pg_proc where proname = 'burn'), 'burn');
end $$;

create table many as select g k, g % 100 a, g % 77 b from generate_series(1, 30000) g;
create index many_a on many (a);
create index many_b on many (b);
analyze;

create function choose(n int) returns int language plpgsql as $$
declare context text;
begin
  if n = 1 then return 10;
  elsif n = 2 then return 20;
  elsif n = 3 and burn(20000) is not null then return 30;
  elsif n = 4 and 1 / (n - 4) = 0 then return 40;
  else n := n + 1;
  end if;
  case
    when n = 6 then return 50;
    when n = 7 then return 60;
  end case;
exception
  when case_not_found then return 70;
  when division_by_zero then
    get stacked diagnostics context = pg_exception_context;
    return case when context like '%line 4 at IF%' then 40 end;
end $$;
