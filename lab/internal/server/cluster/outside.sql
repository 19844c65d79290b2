-- This PL/pgSQL block keeps one database's foreign tables from writing elsewhere. It may run
-- again at any time. outside.go gives it these constants:
--
--   sealed       nothing may be written outside from now on
--   no_programs  no shell command may be run
--   is_private   the cluster is splab's own
--   guard        the path of the guard module, or an empty string
declare
  read_only constant text := '-c default_transaction_read_only=on';
  -- All copies of the data have one name, but for the number at its end.
  copies constant text := '^' || regexp_replace(current_database(), '[0-9]+$', '') || '[0-9]+$';
  server record;
  routine record;
  object text;
begin
  -- Its own statements fire the event trigger that runs it.
  if current_setting('splab.confining', true) = 'on' or not exists (select from pg_foreign_data_wrapper) then
    return;
  end if;
  perform set_config('splab.confining', 'on', true);

  for server in
    select s.oid, srvname as name, given, uses_libpq, uses_libpq and not given ? 'service' and coalesce(
             given ->> 'dbname' ~ copies
             or is_private and given ->> 'port' = current_setting('port')
             or not given ?| '{host,hostaddr}'
                and coalesce(given ->> 'port', '5432') in ('5432', current_setting('port'))
             or is_private and given ->> 'host' = current_setting('unix_socket_directories'),
             false) as is_loopback
    from pg_foreign_server s join pg_foreign_data_wrapper w on w.oid = srvfdw,
         lateral (select fdwvalidator::regproc::text ~ '(postgres|dblink)_fdw_validator$') as l (uses_libpq),
         lateral (select coalesce(jsonb_object_agg(option_name, option_value), '{}')
                  from pg_options_to_table(srvoptions)) as o (given)
    -- Until a server has a user mapping, libpq cannot use it, and the script may still add options.
    where not uses_libpq or s.oid in (select srvid from pg_user_mappings)
  loop
    -- On a running server, the owner of the database stands in for the role that the URL names.
    for object in
      select format('create user mapping for %s server %I', datdba::regrole, server.name) || concat(
               ' options (' || (select string_agg(format('%I %L', option_name, option_value), ', ')
                                from pg_options_to_table(umoptions)) || ')')
      from pg_user_mappings, pg_database
      where srvid = server.oid and usename = current_user and datname = current_database() and not is_private
        and datdba not in (select umuser from pg_user_mappings where srvid = server.oid)
    loop
      execute object;
    end loop;
    if server.is_loopback and server.given ->> 'dbname' is distinct from current_database() then
      execute format('alter server %I options (%s dbname %L)', server.name,
                     case when server.given ? 'dbname' then 'set' else 'add' end, current_database());
    end if;
    if server.is_loopback and is_private then
      -- The postmaster's PGHOST leads to its own socket.
      for object in select key from jsonb_each(server.given) where key in ('host', 'hostaddr', 'port') loop
        execute format('alter server %I options (drop %I)', server.name, object);
      end loop;
    end if;
    continue when server.is_loopback or not sealed;

    -- The other server then also refuses TRUNCATE, and functions that write. A private cluster
    -- has this in PGOPTIONS, which libpq takes unless the server has options of its own.
    if server.uses_libpq and (server.given ? 'options' or not is_private)
       and strpos(concat(server.given ->> 'options'), read_only) = 0 then
      execute format('alter server %I options (%s options %L)', server.name,
                     case when server.given ? 'options' then 'set' else 'add' end,
                     concat_ws(' ', server.given ->> 'options', read_only));
    end if;
    -- Only a row trigger fires for the rows that a partitioned table passes on.
    for object in
      select ftrelid::regclass from pg_foreign_table where ftserver = server.oid
        and not exists (select from pg_trigger where tgrelid = ftrelid and tgname = 'splab_outside_write')
    loop
      if to_regproc('splab.refuse_outside_write') is null then
        create schema if not exists splab;
        -- EXCEPTION WHEN OTHERS does not catch assert_failure.
        create function splab.refuse_outside_write() returns trigger language plpgsql as $refuse$ begin
          raise assert_failure using constraint = 'splab_outside_write',
            message = format('%s would write to the foreign table %s', tg_op, tg_table_name);
        end $refuse$;
      end if;
      execute format('create trigger splab_outside_write before insert or update or delete on %s '
                     'for each row execute function splab.refuse_outside_write(); '
                     'alter table %1$s enable always trigger splab_outside_write', object);
    end loop;
  end loop;

  -- The guard module makes dblink's connections read-only. A running server can only refuse them all.
  for routine in
    select oid, proacl from pg_proc
    where probin ~ '\mdblink$' and prosrc in ('dblink_connect', 'dblink_exec', 'dblink_record')
  loop
    if sealed and guard <> '' then
      update pg_proc set probin = guard, prosrc = 'guard_' || prosrc where oid = routine.oid;
    elsif sealed and not is_private and routine.proacl is null then
      execute format('revoke execute on function %s from public', routine.oid::regprocedure);
    end if;
  end loop;

  select ftrelid::regclass into object from pg_foreign_table, pg_options_to_table(ftoptions)
  where option_name = 'program';
  if found and no_programs then
    raise assert_failure using constraint = 'splab_outside_write',
      message = format('the foreign table %s would run a shell command', object);
  end if;
  perform set_config('splab.confining', 'off', true);
end
