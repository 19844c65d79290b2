# The whole lab for someone who has only Docker:
#
#   docker compose run --rm splab compare
#
# splab works in this directory, as its owner. See docs/servers.md.
services:
  splab:
    build:
      context: .
      network: ${SPLAB_BUILD_NETWORK:-default}
      args:
        GO_IMAGE: ${SPLAB_GO_IMAGE:-docker.io/library/golang:1.26}
        POSTGRES_IMAGE: ${SPLAB_POSTGRES_IMAGE:-docker.io/library/postgres:18}
    network_mode: none
    shm_size: 2gb
    volumes:
      - .:/work
      # Clusters go here, off the overlay file system.
      - /tmp
