-- READMEs begin with `th -ldisplay.start 8000`, which starts the original's server.
print("No display server is needed: each window is a file, whose path the program prints.")
os.exit(0)
