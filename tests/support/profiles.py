"""The processors that tare can stand in for, in the order in which it lists them."""

PROFILES = ("pentium p6 pentium4 core-duo core2 nehalem sandy-bridge haswell skylake ice-lake "
            "alder-lake-p alder-lake-e lunar-lake-p lunar-lake-e k8 bulldozer zen3 zen4").split()
