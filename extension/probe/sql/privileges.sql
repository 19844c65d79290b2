create role regress_probe_visitor login;
select current_user as superuser \gset

-- Whoever logged in as a superuser may take another role, and still be measured.
set session authorization regress_probe_visitor;
select count_start('work');
select count(*) > 0 as counted from count_stop();
reset session authorization;

\connect - regress_probe_visitor
select count_start('work');
select count_stop();
select count_callers();
select count_held(false);
select sampler_start(1000, 8192);
select sampler_stop();
select sampler_ticks();
select places_start(1000, false);
select places_stop();
select places_report();
select plans_start();
select plans_report();
select wait_event_name(0);
select ready_backend(0);
select evict_buffers();
select evict_files();
select list_buffers(0);
select load_buffers('', 0);
select fill_buffers('pg_class', 1);
select clients_start(1000);
select clients_record(true);
select clients_stop();

\connect - :superuser
drop role regress_probe_visitor;
