-- Runs first: the other tests use these functions.

-- A query's value, or its SQLSTATE.
create function outcome(query text) returns text language plpgsql as $$
declare
    result text;
begin
    execute query into result;
    return coalesce(result, 'NULL');
exception when others then
    return 'error ' || sqlstate;
end $$;

-- What SQL says, to the last digit, and any function that says something else.
create function every_way(rel regclass, col name, out sql text, out disagree text)
language plpgsql as $$
begin
    sql := outcome(format('select sqrt(sum(%1$I * %1$I)) from %2$s', col, rel));
    select string_agg(way || ': ' || answer, ', ' order by way collate "C") into disagree
    from (values ('spi_norm', ''), ('spi_norm', ', 7'), ('spi_stream_norm', ''),
                 ('core_norm', ''), ('core_page_norm', '')) ways (way, batch),
         outcome(format('select %s(%s::oid, %L%s)', way, rel::oid, col, batch)) answer
    where answer <> sql;
end $$;
