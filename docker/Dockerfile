# From the project's root: docker build -f docker/Dockerfile -t hotline .
ARG BASE=debian:12-slim

FROM ${BASE} AS package
# `source` compiles here. `prebuilt` takes the package that `make deb` has made.
ARG PACKAGE=source
WORKDIR /hotline
COPY . .
RUN [ "$PACKAGE" = prebuilt ] \
    || { apt-get -qq update && apt-get -qq install make >/dev/null && make deb; }

FROM ${BASE}
COPY --from=package /hotline/build/hotline.deb /tmp/
# The token that the package makes would be the same in every copy of the image.
RUN apt-get -qq update \
    && apt-get -qq install --no-install-recommends /tmp/hotline.deb ca-certificates >/dev/null \
    && apt-get clean \
    && rm -r /tmp/hotline.deb /var/lib/apt/lists/* /etc/hotline
WORKDIR /results
ENTRYPOINT ["hotline"]
CMD ["serve"]
