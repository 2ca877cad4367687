from distill.reporting.tables import markdown_table


def test_users_text_stays_text_in_markdown():
    table = markdown_table(["model", "n"], [["<b>|*_x_\nnl_alpino", "1"]])
    assert table.splitlines()[2] == r"| \<b\>\|\*\_x\_ nl_alpino |   1 |"
