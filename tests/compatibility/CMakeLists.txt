# What has been released keeps working. pins.py and store.py say how to add a release.
tare_add_python_tests()
