# The image behind --pg docker:... splab embeds this directory and builds it once
# for each base image. The first steps match the repository's own Dockerfile,
# so that an engine installs the packages once for both.
ARG POSTGRES_IMAGE=docker.io/library/postgres:18
FROM ${POSTGRES_IMAGE}
USER root
COPY install.sh /usr/local/share/splab/install.sh
RUN sh /usr/local/share/splab/install.sh

# The cluster lives in /splab, away from the base's PGDATA and volume, which
# moved in PostgreSQL 18.
COPY relay.c /usr/local/share/splab/relay.c
RUN gcc -O2 -Wall -o /usr/local/bin/splab-relay /usr/local/share/splab/relay.c \
	&& install -d -o postgres -g postgres -m 700 /splab
