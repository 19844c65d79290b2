-- Both loaders' error for a target, once if they agree.
create function refusal(definition text, query text default 'select 1')
returns setof text language plpgsql as $$
declare
    loader text;
    previous text;
begin
    foreach loader in array '{load_single,load_multi}'::text[] loop
        begin
            execute definition;
            execute format('select %s(''t'', %L)', loader, query);
            raise 'loaded';
        exception when others then
            if sqlerrm is distinct from previous then return next sqlerrm; end if;
            previous := sqlerrm;
        end;
    end loop;
end $$;

select refusal('create table t (a int)');
select refusal('create table t (a int unique)');
select refusal('create table t (a int not null)');
select refusal('create table t (a int check (a > 1))');
select refusal('create table k (a int primary key); create table t (a int references k)');
select refusal('create table t (a int); create trigger g before update on t
                for each row execute function suppress_redundant_updates_trigger()');
select refusal('create table t (a int); create rule r as on insert to t do instead nothing');
select refusal('create table t (a int generated always as (2) stored)');
select refusal('create table t (a int, b int); alter table t drop b');
select refusal('create table t (); alter table t add a int default 2');
select refusal('create table t (a int) partition by list (a)');
select refusal('create table k (a int) partition by list (a); create table t partition of k for values in (2)');
select refusal('create view t as select 1 as a');
select refusal('create materialized view t as select 1 as a');
select load_single('pg_description', 'table pg_description');

-- The query must fit exactly.
select refusal('create table t (a int, b int)');
select refusal('create table t (a int8)');
select refusal('create table t (a varchar(2))', $$select 'long'::varchar$$);
select refusal('create domain big as int check (value > 1); create table t (a big)');
select refusal('create table t (a int)', 'select 1; select 2');
select refusal('create table t (a int)', 'drop table t');

-- Privileges.
create role regress_spi_loader;
select refusal('create table t (a int); set local role regress_spi_loader');
select refusal('create table t (a int); grant insert (a) on t to public; set local role regress_spi_loader');
select refusal('create table t (a int); grant insert on t to public; set local role regress_spi_loader', 'table t');
select refusal('create table t (a int); grant insert on t to public; alter table t enable row level security;
                set local role regress_spi_loader');
select refusal('create table t (a int); set local transaction_read_only = on');
drop role regress_spi_loader;
drop function refusal;
