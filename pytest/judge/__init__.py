"""Tests of the judge: given an answer, is the verdict right?"""
