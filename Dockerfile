# The whole lab in one image, for docker-compose.yml: splab beside a PostgreSQL
# that it uses as its local server.
ARG GO_IMAGE=docker.io/library/golang:1.26
ARG POSTGRES_IMAGE=docker.io/library/postgres:18

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /splab ./cmd/splab

FROM ${POSTGRES_IMAGE}
USER root
COPY lab/internal/server/host/container/image/install.sh /usr/local/share/splab/install.sh
RUN sh /usr/local/share/splab/install.sh
COPY scripts/compose-entrypoint.sh /usr/local/share/splab/entrypoint.sh
COPY --from=build /splab /usr/local/bin/splab
ENV SPLAB_CACHE=/tmp/cache
WORKDIR /work
# This replaces the base's entry point, which would start a server.
ENTRYPOINT ["sh", "/usr/local/share/splab/entrypoint.sh"]
CMD ["--help"]
