-- These functions let the scripts' role create extensions and roles, and give custom settings to its
-- database, which it has no right to do. They are made in each scratch database by the role that the URL
-- names, and as_given runs with that role's rights. role_scratch.go fills in the scripts' role, and the
-- comment that marks the roles that scripts make.
create schema splab;
grant usage on schema splab to public;

create function splab.is_of_script(role oid) returns bool language sql
  as $$ select pg_catalog.shobj_description(role, 'pg_authid') is not distinct from ${mark} $$;

create function splab.as_given(statement text, path text) returns void language plpgsql
  security definer set search_path = pg_catalog, pg_temp as $$
declare
  name constant text := '(?:"(?:[^"]|"")+"|[\w$]+)';
  role_word constant text := '\s+(?:role|user(?!\s+mapping\M)|group)\s+';
  -- A statement that is not plainly one of these is denied. None has a semicolon outside quotes and comments.
  rest constant text := '(?:[^;''"$\\/-]|''[^''\\]*''|"[^"]*"|-(?!-)|--[^\n\r]*\n|/\*[^*/]*\*/)*$';
  dropped text := (regexp_match(statement,
    '^drop' || role_word || '(?:if\s+exists\s+)?(' || name || '(?:\s*,\s*' || name || ')*)\s*$', 'i'))[1];
  changed text[] := regexp_match(statement,
    '^(create|alter)' || role_word || '(' || name || ')(?=\s|$)' || rest, 'i');
  target oid := to_regrole(changed[2]);
  object text;
begin
  if session_user <> ${role} then
    raise insufficient_privilege using message = 'this function is only for splab';

  elsif statement ~* ('^(?:create|alter|drop)\s+extension\s' || rest) then
    perform set_config('search_path', path, true);
    execute statement;
    set local search_path = pg_catalog, pg_temp;
    for object in
      select case classid when 'pg_class'::regclass then 'table' else replace(type, '-', ' ') end
             || ' ' || identity
      from pg_depend, pg_identify_object(classid, objid, 0)
      where deptype = 'e' and refobjid in (select oid from pg_extension where extowner <> to_regrole(${role}))
        and type in ('table', 'sequence', 'schema', 'foreign-data wrapper')
    loop
      execute format('grant all on %s to %I', object, ${role});
    end loop;

  elsif statement ~* ('^alter\s+database\s+' || current_database() || '\s+set\s+"?\w+"?\.' || rest) then
    execute statement;

  elsif dropped is not null and not exists (
      select from regexp_matches(dropped, name, 'g') as m, to_regrole(m[1]) as role
      where role is not null and not splab.is_of_script(role)) then
    -- Another run may be using a role of that name.
    if not exists (select from regexp_matches(dropped, name, 'g') as m, pg_auth_members
                   where roleid = to_regrole(m[1]) and member <> to_regrole(${role})
                     and member::regrole::text ~ '^splab_[a-z0-9]+$') then
      execute statement;
    end if;

  elsif lower(changed[1]) = 'create' or splab.is_of_script(target) then
    if lower(changed[1]) = 'alter' or not splab.is_of_script(target) then
      execute statement;
    end if;
    if lower(changed[1]) = 'create' then
      target := to_regrole(changed[2]);
      execute format('comment on role %s is %L; grant %1$s to %3$I with admin option',
                     target::regrole, ${mark}, ${role});
    end if;
    -- SET ROLE gives the scripts this role's rights, which must end at the database too.
    if (select rolsuper from pg_roles where oid = target)
       or exists (select from pg_auth_members where member = target and not splab.is_of_script(roleid)) then
      raise insufficient_privilege using message = format(
        'the role %s would have rights beyond this database', target::regrole);
    end if;
    execute (select format('alter role %I nologin', rolname) || concat(
                      case when rolcreatedb then ' nocreatedb' end,
                      case when rolcreaterole then ' nocreaterole' end,
                      case when rolreplication then ' noreplication' end)
             from pg_roles where oid = target);

  else
    raise insufficient_privilege using message = 'permission denied',
      detail = 'A script may change only the roles that it has made, with plain statements.';
  end if;
end $$;

-- What the scripts' role can make by itself, such as a trusted extension, it then owns.
create function splab.run(statement text) returns void language plpgsql as $$
begin
  execute statement;
exception when insufficient_privilege then
  perform splab.as_given(statement, pg_catalog.current_setting('search_path'));
end $$;
