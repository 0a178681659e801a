"""Turns the files that a student hands in into programs that a worker can load.

files.py lists the files, project.py parses them, and locate.py finds each task's definition.
imports.py works out which file each import means. slicing.py then compiles the statements that a
definition needs, and whole_file.py compiles the whole script. Nothing here runs any of the code.
"""
