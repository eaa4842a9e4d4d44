"""The Kubeflow engine. Only `pipeline` and `client` import kfp, which the stage image does not have."""
