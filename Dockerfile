# The scanner alone, without TensorFlow. docs/install.md shows how to run it.
FROM python:3.13-slim

COPY tools/scanner-requirements.txt /source/tools/
RUN pip install --no-cache-dir -r /source/tools/scanner-requirements.txt

COPY LICENSE README.md pyproject.toml setup.cfg /source/
COPY keras_steg /source/keras_steg
RUN pip install --no-cache-dir --no-deps /source

USER nobody
WORKDIR /data
ENTRYPOINT ["keras-steg"]
CMD ["--help"]
