import aspectune.testing


class TestComplaints(aspectune.testing.TaskContract):
    task_name = "complaints"
