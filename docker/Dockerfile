# From the project's root: docker build -f docker/Dockerfile -t hotline .
ARG BASE=debian:12-slim
# `source` compiles in the image. `prebuilt` takes the package that `make deb` has made.
ARG PACKAGE=source

FROM ${BASE} AS source
RUN apt-get -qq update && apt-get -qq install --no-install-recommends make >/dev/null
WORKDIR /hotline
COPY Makefile ./
COPY agent agent
COPY docs docs
COPY proto proto
COPY tests/tests.mk tests/
COPY web web
RUN make deb

FROM scratch AS prebuilt
COPY build/hotline.deb /hotline/build/

FROM ${PACKAGE} AS package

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
