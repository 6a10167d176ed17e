# Both have the same Node. BUILDER adds the compilers that SQLite needs where no prebuilt binding can be had.
ARG BUILDER=node:24-bookworm
ARG BASE=node:24-bookworm-slim

FROM ${BUILDER} AS dependencies
WORKDIR /opt/swarmopt
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund \
 && npm rebuild better-sqlite3 \
 && cd node_modules/better-sqlite3 \
 && rm -rf deps src \
 && find build -type f ! -path build/Release/better_sqlite3.node -exec rm {} +

FROM ${BUILDER} AS build
WORKDIR /opt/swarmopt
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build \
 && mkdir /package \
 && cp -r package.json LICENSE dist config examples migrations models /package

FROM ${BASE}
LABEL org.opencontainers.image.title=swarmopt \
      org.opencontainers.image.description="Rebalances a Docker Swarm by measured load" \
      org.opencontainers.image.licenses=MIT
# It reads the traffic between services on kernels that have no /proc/net/nf_conntrack.
RUN command -v conntrack \
 || { apt-get update && apt-get install -y --no-install-recommends conntrack && rm -rf /var/lib/apt/lists/*; }
COPY --from=dependencies /opt/swarmopt/node_modules /opt/swarmopt/node_modules
COPY --from=build /package /opt/swarmopt
RUN ln -s /opt/swarmopt/dist/cli.js /usr/local/bin/swarmopt
# The daemon and the agent write this file every 5 s, so removing it fails only when they hang.
ENV SWARMOPT_HEARTBEAT_FILE=/dev/shm/swarmopt.alive
HEALTHCHECK --interval=20s --timeout=20s --start-period=5m --retries=3 CMD ["rm", "/dev/shm/swarmopt.alive"]
EXPOSE 7947 7948 7949
ENTRYPOINT ["swarmopt"]
CMD ["daemon"]
