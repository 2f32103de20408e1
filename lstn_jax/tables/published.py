"""The figures of the paper's Tables 2 to 5."""

# MAE and "MSE" in the paper's order, by our variant, or by the name of a method that we lack.
PUBLISHED = {
    "fdst": {
        "mcnn": (3.77, 4.88),
        "convlstm": (4.48, 5.82),
        "paper-no_lst": (3.87, 5.16),
        "paper": (3.35, 4.45),
    },
    "ucsd": {
        "Kernel Ridge Regression": (2.16, 7.45),
        "Ridge Regression": (2.25, 7.82),
        "Gaussian Process Regression": (2.24, 7.97),
        "Cumulative Attribute Regression": (2.07, 6.86),
        "Zhang et al.": (1.60, 3.31),
        "mcnn": (1.07, 1.35),
        "Switch-CNN": (1.62, 2.10),
        "csrnet": (1.16, 1.47),
        "FCN-rLSTM": (1.54, 3.02),
        "convlstm": (1.30, 1.79),
        "biconvlstm": (1.13, 1.43),
        "paper": (1.07, 1.39),
    },
    "mall": {
        "Kernel Ridge Regression": (3.51, 18.10),
        "Ridge Regression": (3.59, 19.00),
        "Gaussian Process Regression": (3.72, 20.10),
        "Cumulative Attribute Regression": (3.43, 17.70),
        "COUNT Forest": (2.50, 10.00),
        "convlstm": (2.24, 8.50),
        "biconvlstm": (2.10, 7.60),
        "paper": (2.00, 2.50),
    },
}
WITHOUT_SIMILARITY = {"ucsd": (1.11, 1.41), "mall": (2.18, 2.70), "fdst": (3.81, 5.10)}

DATASET_NAMES = {"fdst": "FDST", "ucsd": "UCSD", "mall": "Mall"}
METHOD_NAMES = {
    "paper": "LSTN",
    "mcnn": "MCNN",
    "csrnet": "CSRNet",
    "convlstm": "ConvLSTM",
    "biconvlstm": "Bidirectional ConvLSTM, which sees later frames",
}
