-- A window holds whole requests, and nothing of the two calls that frame it.
\set stop 'select name, value from count_stop() where name ~ ''^(statements|executor|transactions)'' order by name'

select count_start('work');
:stop;

select count_start('work');
select 1 as one;
select 2 as two;
:stop;

-- One request with two statements is one transaction.
select count_start('work');
do $$ begin end $$ \; do $$ begin end $$;
select value as transactions from count_stop() where name = 'transactions';

-- An error ends a request like any other, and the window goes on.
select count_start('work');
select 1 / 0;
select 1 as one;
select value as executor_runs from count_stop() where name = 'executor_runs';

-- A meter that cannot work here gives a reason in place of each value.
select count_start('cpu');
select name, (value is null) = (note is not null) as value_or_reason from count_stop() order by name;

select count_stop();
select count_start('nonsense');
select count_start('work') is null as started, count_stop();
select count_start('cpu');
select count(*) > 0 as stopped from count_stop();
