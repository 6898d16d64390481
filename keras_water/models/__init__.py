"""The architectures, their encoders and the contract that they share."""
