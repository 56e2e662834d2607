"""The table formats: CSV and TSV in `delimited`, and spreadsheets in `workbook`.

Both find the column names with `header`, and turn rows into records with `rows`.
"""
