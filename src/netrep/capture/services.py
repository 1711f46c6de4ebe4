"""The ports that servers listen on. Without a SYN, they tell which side opened a flow."""

import numpy as np

SERVICES = np.zeros(1 << 16, np.bool_)
SERVICES[1:1024] = True
SERVICES[
    [
        1080, 1194, 1433, 1521, 1723, 1812, 1883, 1900, 2049, 2404, 3128, 3306, 3389, 3478, 4840,
        5060, 5222, 5353, 5355, 5432, 5672, 5683, 5900, 6379, 6667, 8000, 8080, 8443, 8883, 9200,
        20000, 27017, 44818, 47808,
    ]
] = True  # fmt: skip
