"""`ms-cast-v3 run` puts this folder on PYTHONPATH, so it holds nothing but `sitecustomize`."""
