schema: [db]
queries: [app]
