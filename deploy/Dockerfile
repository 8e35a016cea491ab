# From the repository's root: docker build --file deploy/Dockerfile --tag ops-portal .
FROM python:3.13-slim AS build
WORKDIR /source
COPY requirements/base.txt requirements/
RUN python -m venv /opt/ops-portal \
    && /opt/ops-portal/bin/pip install --require-hashes --requirement requirements/base.txt
COPY pyproject.toml README.md ./
COPY ops_portal ops_portal
COPY refunds refunds
COPY sagas sagas
COPY templates templates
RUN /opt/ops-portal/bin/pip install --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/ops-portal ops-portal
COPY --from=build /opt/ops-portal /opt/ops-portal
ENV PATH=/opt/ops-portal/bin:$PATH OPS_PORTAL_HOME=/var/lib/ops-portal
USER 10001
EXPOSE 8000
ENTRYPOINT ["ops-portal"]
CMD ["serve", "--host", "0.0.0.0"]
