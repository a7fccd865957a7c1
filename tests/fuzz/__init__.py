HARNESSES = ("tfevents", "wandb", "mlflow", "documents", "requests", "decoder", "text")
