"""The networks, their pretrained weights and their saved form."""
